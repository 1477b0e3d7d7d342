"""The sequential tests: a cheap screen of all links, then a close look at the suspects."""
