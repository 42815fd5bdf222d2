"""The layers of networks, their activations and losses, and quantised ops."""
