"""PIR, the JSON programs of Paddle 3."""
