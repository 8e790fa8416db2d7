"""Fridges and freezers."""

from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, MEALS, Household
from micronilm.households.shapes import Programme, Stages, minutes_of, settling, wobbling


def fridge(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    programme = home.measured("fridge") or (_inverter if rated.chance(0.13) else _compressor)(home)
    watts = home.endlessly(_with_defrost(home, programme), rated.sometimes(0.6, 1, 12))
    lamp_w = rated.spread(8, 120 if home.american else 30)
    watts += home.uses(lambda: [(dice.spread(0.1, 1.2), lamp_w)], home.moments(dice.spread(5, 30), MEALS + ANY_TIME))
    if home.american and rated.chance(0.3):  # an ice maker, whose heater frees the cubes
        ice = (rated.spread(1, 4), rated.spread(100, 280))
        watts += home.endlessly(lambda: [ice, (dice.spread(80, 600), 0)])
    return watts * (1 + rated.uniform(0.005, 0.03) * home.drift(200))


def _compressor(home: Household) -> Programme:
    rated, dice = home.ratings, home.dice
    watts = rated.about(135, 0.3) if home.american else rated.about(88, 0.33)
    on_minutes = min(150, rated.about(24, 0.55))
    off_minutes = min(200, max(7, on_minutes * rated.about(1.2 if home.american else 1.6, 0.5)))
    excess, settle = rated.uniform(-0.06, 0.3), rated.spread(0.7, 8)
    sag, inrush = rated.uniform(-0.03, 0.14), (rated.spread(0.004, 0.035), watts * rated.spread(2, 10))
    fan = (rated.sometimes(0.2, 1, 6), rated.spread(5, 25))
    jitter, long_runs, warmth = rated.spread(0.03, 0.3), rated.spread(0.01, 0.15), 0.0

    def cycle() -> Stages:
        nonlocal warmth
        warmth = 0.85 * warmth + dice.gauss(0, jitter / 2.5)
        minutes = dice.about(on_minutes * 2**warmth, jitter) * (dice.spread(1.3, 4) if dice.chance(long_runs) else 1)
        running = settling(minutes, dice.about(watts, 0.015), dice.about(excess, 0.2), settle, sag)
        return [inrush, *running, fan, (dice.about(off_minutes / 2**warmth, jitter), 0)]

    return cycle


def _inverter(home: Household) -> Programme:
    rated, dice = home.ratings, home.dice
    watts = rated.spread(50, 130) if home.american else rated.spread(30, 85)
    on_minutes, off_minutes, faster = rated.spread(30, 180), rated.spread(10, 60), rated.uniform(1.15, 1.8)
    start = (rated.sometimes(0.6, 0.5, 5), watts * rated.uniform(1.1, 1.9))

    def cycle() -> Stages:
        speeds = [watts * dice.choice((1, 1, faster)) for _ in range(dice.randint(1, 3))]
        minutes = dice.about(on_minutes, 0.35) / len(speeds)
        running = [stage for speed in speeds for stage in wobbling(dice, minutes, speed, 0.03, 6)]
        return [start, *running, (dice.about(off_minutes, 0.25), 0)]

    return cycle


def _with_defrost(home: Household, programme: Programme) -> Programme:
    """A frost-free appliance heats its coil once or twice a day, and then runs long to catch up."""
    rated, dice = home.ratings, home.dice
    if not rated.chance(0.85 if home.american else 0.35):
        return programme
    heater_w = rated.uniform(280, 680) if home.american else rated.uniform(120, 320)
    heating_minutes, every_minutes, drip_minutes = rated.spread(8, 28), 60 * rated.spread(11, 60), rated.spread(0.5, 12)
    due_minutes = rated.uniform(0, every_minutes)

    def cycle() -> Stages:
        nonlocal due_minutes
        *running, rest = programme()
        due_minutes -= minutes_of(running) + rest[0]
        if due_minutes > 0:
            return [*running, rest]
        due_minutes = dice.about(every_minutes, 0.15)
        usual_w = sum(minutes * watts for minutes, watts in running) / minutes_of(running)
        catching_up = settling(minutes_of(running) * dice.uniform(1.3, 2.5) + 15, usual_w, 0.25, 12)
        return [*running, (dice.about(heating_minutes, 0.2), heater_w), (drip_minutes, 0), *catching_up, rest]

    return cycle
