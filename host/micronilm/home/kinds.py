"""The kinds of appliance that the recogniser knows. Imports nothing heavy."""

STRANGER = "unknown"  # an output for large loads of no kind

# In the order of the network's outputs, each with the watts above which it counts as on.
ON_W = {
    "fridge": 25,
    "kettle": 200,
    "microwave": 150,
    "dishwasher": 20,
    "washing_machine": 25,
    "dryer": 100,
    "oven": 150,
    "shower": 500,
    "water_heater": 200,
    "car_charger": 300,
    "heat_pump": 150,
    "heater": 200,
    STRANGER: 200,
}
KINDS = tuple(kind for kind in ON_W if kind != STRANGER)
LARGE = ("water_heater", "car_charger", "heat_pump", "heater")  # each is a look-alike of the others
# The readings by which each small or brief kind must come, in seconds, if it is to show at all.
SLOWEST_PERIOD_S = dict.fromkeys(("kettle", "microwave", "dishwasher", "washing_machine", "oven"), 450)
SLOWEST_PERIOD_S |= {"fridge": 960, "shower": 960}

_ALSO_CALLED = {"freezer": "fridge", "air_conditioner": "heat_pump", "tumble_dryer": "dryer"}
_ALSO_CALLED |= {"car": "car_charger", "ev": "car_charger", "space_heater": "heater", "storage_heater": "heater"}


def spelled(name: str) -> str:
    return "_".join(name.lower().replace("-", " ").split())


def kind_called(name: str) -> str:
    """The kind that an owner means by "Washing machine" or "freezer"; "" if it is none of ours."""
    kind = _ALSO_CALLED.get(spelled(name), spelled(name))
    return kind if kind in KINDS else ""
