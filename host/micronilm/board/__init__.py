"""Working with a board over its USB port: flashing, deploying, calibrating and the serial link."""
