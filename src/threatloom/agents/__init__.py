"""The four roles, and the two teams that fill them."""
