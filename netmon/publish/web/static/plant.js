// The graph document, indexed for the views.

export const pairKey = (source, target) => JSON.stringify([source, target]);

export class Plant {
  constructor({ signals, links, noise_links, layout }) {
    this.signals = new Map(signals.map((signal) => [signal.name, signal]));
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

  label(name) {
    return this.signals.get(name)?.label ?? name;
  }
}
