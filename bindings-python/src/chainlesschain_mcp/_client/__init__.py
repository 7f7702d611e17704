"""The client: a native engine, and the channels that carry its bytes."""
