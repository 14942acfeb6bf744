"""A user's own boxes and labels: reading them, and training and evaluating main-product weights on them."""
