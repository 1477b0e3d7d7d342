"""From findings to alerts and incidents, and the operator's actions on them."""
