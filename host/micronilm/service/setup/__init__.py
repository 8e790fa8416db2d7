"""What the set-up page offers, and the settings that come of it. Its requests are in `web/setup.py`.

settings_file   serve.toml in the state folder
proposal        what Home Assistant's Energy dashboard says of the home, as settings
overhearing     the numbers that pass through a broker
"""
