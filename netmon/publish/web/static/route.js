// The address holds the view (group or around) and the selection (signal, or source and target),
// so it can be sent to a colleague, and Back works.

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const addressOf = (fields) =>
  `#${new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null))}`;

/** The address that selects something and keeps the view. */
export function selecting(selection) {
  const { group, around } = route();
  return addressOf({ group, around, ...selection });
}

export const linkAddress = ({ source, target }) => selecting({ source, target });
