"""A model for each value of an attribute, such as a tenant."""
