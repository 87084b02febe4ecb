"""The baselines' submissions, and the tables of results made from them."""
