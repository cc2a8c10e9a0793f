"""The parts of `ssl`. The runner does the cryptography, and checks the certificate."""
