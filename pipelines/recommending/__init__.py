"""For recommenders: the similar-products index, and recommendations from it and from the rules."""
