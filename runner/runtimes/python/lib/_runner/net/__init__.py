"""Sockets: real TCP where that is granted, and otherwise HTTP/1.1, which becomes the host's requests."""
