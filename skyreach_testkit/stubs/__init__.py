"""Real executables whose replies the test scripts."""
