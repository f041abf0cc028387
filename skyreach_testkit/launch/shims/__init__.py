"""Files that run inside the program under test. The kit copies them and never imports them."""
