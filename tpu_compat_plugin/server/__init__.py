"""The back end of the tab: finds graphs, analyses them in the background, and serves views of them."""
