"""The plain types that the other packages exchange."""
