# One address for each daemon. The dashboards show them together.
- targets: ["netmon:8765"]
