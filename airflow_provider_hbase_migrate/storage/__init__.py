"""Object stores and what we keep in them."""
