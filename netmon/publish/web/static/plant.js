// The graph document, indexed for the views.

export const pairKey = (source, target) => JSON.stringify([source, target]);

export class Plant {
  constructor({ signals, links, noise_links, layout }) {
    this.signals = new Map(signals.map((signal) => [signal.name, signal]));
    this.byLabel = Map.groupBy(signals, (signal) => signal.label);
    this.links = links.toSorted((a, b) => b.strength - a.strength);
    this.noiseLinks = noise_links;
    this.overview = new Map(layout.overview);
    this.groups = new Map(layout.groups);
    this.bySource = Map.groupBy(this.links, (link) => link.source);
    this.byTarget = Map.groupBy(this.links, (link) => link.target);
  }

  into(name) {
    return this.byTarget.get(name) ?? [];
  }

  outOf(name) {
    return this.bySource.get(name) ?? [];
  }

  /** The whole name where signals in several folders share a label, lest a link read "temp → temp". */
  label(name) {
    const label = this.signals.get(name)?.label;
    return this.byLabel.get(label)?.length === 1 ? label : name;
  }
}
