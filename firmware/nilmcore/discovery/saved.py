"""A learner as the sections of a .nilm file. Viper checks no bounds, so every value is checked on the way in."""

from array import array

from nilmcore.discovery import signatures as s
from nilmcore.discovery import slots
from nilmcore.discovery.background import DAY_HOURS
from nilmcore.discovery.habits import HABIT_FIELDS
from nilmcore.discovery.kept import read_kept
from nilmcore.discovery.learner import FORMAT_VERSION, LONGEST_PERIOD_S, MOST_FINDS, Learner
from nilmcore.discovery.names import MOST_LABEL_BYTES, label_fault, name_fault, stored_name
from nilmcore.discovery.portrait import MOST_RULES, RULE_FIELDS
from nilmcore.discovery.scales import CLOCK_MASK
from nilmcore.discovery.traits import NORTH_AMERICA
from nilmcore.limits import MOST_NAME_BYTES, MOST_WATTS, QUANTITIES
from nilmcore.sections import ModelError, require, take
from nilmcore.tables import zeros

_MOST_MEAN = 1 << 18
_MOST_RARITY = 1 << 14
_HABITS_END = MOST_FINDS * HABIT_FIELDS


def sections(learner: Learner) -> "dict[bytes, array[int]]":
    """The learner's own tables, not copies. Pulses that are still open are not among them."""
    memory = learner.memory
    return {
        b"DISC": memory.head,
        b"SIGN": memory.signatures,
        b"FIND": memory.identities,
        b"HIDE": memory.hidden,
        b"FNAM": memory.names,
        b"LOWS": memory.lows,
        b"HABT": memory.habits,
        b"RULE": learner.rules,
        b"LABL": learner.labels,
        b"KEPT": learner.kept,
    }


def load(tables: "dict[bytes, array[int]]", period_s: "int | None" = None, quantity: "str | None" = None) -> Learner:
    """Adopt a file's tables. What was learned at another period or on another kind of power goes on probation."""
    memory = memory_in(tables)
    learned_on = (memory.head[slots.PERIOD_S], QUANTITIES[memory.head[slots.QUANTITY]])
    learner = Learner(period_s or learned_on[0], quantity or learned_on[1], memory)
    learner.rules, learner.labels, learner.kept = suggestions_in(tables)
    if (learner.period_s, learner.quantity) != learned_on:
        put_on_probation(memory)
    return learner


def memory_in(tables: "dict[bytes, array[int]]") -> slots.Memory:
    if b"DISC" not in tables:
        raise ModelError("the file holds no finds; make one with `micronilm discover --save`")
    head = take(tables, b"DISC", "I")
    if head and head[slots.VERSION] > FORMAT_VERSION:
        raise ModelError("the finds were saved by a newer version; upgrade micronilm")
    _check_head(head)
    signatures = take(tables, b"SIGN", "I", s.END)
    memory = slots.Memory(
        head,
        signatures,
        take(tables, b"FIND", "I", MOST_FINDS),
        take(tables, b"HIDE", "I", MOST_FINDS),
        take(tables, b"FNAM", "B", MOST_FINDS * MOST_NAME_BYTES),
        take(tables, b"LOWS", "I", DAY_HOURS) if b"LOWS" in tables else _estimated_lows(head, signatures),
        take(tables, b"HABT", "H", _HABITS_END) if b"HABT" in tables else zeros("H", _HABITS_END),
    )
    require(max(memory.lows) <= MOST_WATTS, "LOWS")
    _check_finds(memory)
    try:
        _check_names(memory)
    except UnicodeError:
        require(False, "text that is not UTF-8")
    return memory


def suggestions_in(tables: "dict[bytes, array[int]]") -> "tuple[array[int], array[int], array[int]]":
    """A learner's `rules`, `labels` and `kept`."""
    rules, labels = take(tables, b"RULE", "H"), take(tables, b"LABL", "B")
    kept = take(tables, b"KEPT", "B") if b"KEPT" in tables else zeros("B", 0)
    _check_kept(kept)
    try:
        _check_map(rules, labels)
    except UnicodeError:
        require(False, "text that is not UTF-8")
    return rules, labels, kept


def put_on_probation(memory: slots.Memory) -> None:
    """Signatures keep their place and their find, but must earn their evidence again."""
    for slot in range(MOST_FINDS):
        memory.hidden[slot] |= memory.identities[slot]
        memory.identities[slot] = 0
    for signature in range(0, s.END, s.FIELDS):
        memory.signatures[signature + s.COUNT] = min(memory.signatures[signature + s.COUNT], 1)
        for field in (s.EVIDENCE, s.ENERGY, s.HOURS, s.SHOWN):
            memory.signatures[signature + field] = 0
    memory.head[slots.HOURS] = memory.head[slots.MAINS_ENERGY] = 0


def _estimated_lows(head: "array[int]", signatures: "array[int]") -> "array[int]":
    """Version 1 kept none, but the base cannot have been more than the mean of what was not in pulses."""
    rest = head[slots.MAINS_ENERGY] - sum(signatures[at + s.ENERGY] for at in range(0, s.END, s.FIELDS))
    mean_w = (rest << s.ENERGY_SHIFT) // (head[slots.HOURS] * 3600) if head[slots.HOURS] and rest > 0 else MOST_WATTS
    return array("I", [min(mean_w, MOST_WATTS)] * DAY_HOURS)


def _check_head(head: "array[int]") -> None:
    require(len(head) == slots.HEAD_FIELDS and head[slots.VERSION] > 0, "DISC")
    require(head[slots.QUANTITY] < len(QUANTITIES) and 0 < head[slots.PERIOD_S] <= LONGEST_PERIOD_S, "DISC")
    require(head[slots.LAST_IDENTITY] <= slots.MOST_IDENTITY and head[slots.HOURS] <= slots.FADE_HOURS, "DISC")
    require(max(head[slots.REVISION], head[slots.CLOCK]) <= CLOCK_MASK, "DISC")
    require(head[slots.MAINS_ENERGY] <= slots.MOST_MAINS_ENERGY, "DISC")


def _check_finds(memory: slots.Memory) -> None:
    shown, owners = set(), set()
    for start in range(0, s.END, s.FIELDS):
        record = memory.signatures[start : start + s.FIELDS]
        slot = record[s.SLOT] - 1
        require(max(record) <= s.MOST_TALLY and slot < MOST_FINDS and record[s.LAST_MINUTE] <= 1440, "SIGN")
        if record[s.COUNT] == 0:
            require(max(record) == 0, "SIGN")
            continue
        variances = record[s.VARIANCE : s.VARIANCE + s.FEATURES]
        require(min(variances) >= s.LEAST_VARIANCE and max(variances) <= s.MOST_VARIANCE, "SIGN")
        require(max(record[: s.FEATURES]) <= _MOST_MEAN and record[s.RARITY] <= _MOST_RARITY, "SIGN")
        require(slot < 0 or memory.identities[slot] or memory.hidden[slot], "SIGN")
        owners.add(slot)
        if record[s.SHOWN]:
            shown.add(slot)
    require(shown == {slot for slot in range(MOST_FINDS) if memory.identities[slot]}, "FIND")
    require(not any(memory.hidden[slot] for slot in shown), "HIDE")
    require(all(slot in owners for slot in range(MOST_FINDS) if memory.hidden[slot]), "HIDE")
    given = [identity for table in (memory.identities, memory.hidden) for identity in table if identity]
    require(len(set(given)) == len(given) and max([0] + given) <= memory.head[slots.LAST_IDENTITY], "FIND")


def _check_names(memory: slots.Memory) -> None:
    seen = set()
    for slot in range(MOST_FINDS):
        name = stored_name(memory, slot)
        if name:
            require((memory.identities[slot] or memory.hidden[slot]) and not name_fault(name), "FNAM")
            require(name not in seen, "FNAM")
            seen.add(name)


def _check_map(rules: "array[int]", labels: "array[int]") -> None:
    if len(rules) == 1:  # no written map, but a region for the suggester
        require(rules[0] <= NORTH_AMERICA and not labels, "RULE")
        return
    require(len(rules) % RULE_FIELDS == 0 and len(rules) <= MOST_RULES * RULE_FIELDS, "RULE")
    require(len(labels) <= MOST_RULES * (MOST_LABEL_BYTES + 1), "LABL")
    texts = bytes(labels).split(b"\n")
    for rule in range(0, len(rules), RULE_FIELDS):
        require(rules[rule] < len(texts) and 0 < rules[rule + 1] <= 100, "RULE")
        require(not label_fault(texts[rules[rule]].decode()), "LABL")


def _check_kept(table: "array[int]") -> None:
    require(len(table) <= MOST_FINDS * (MOST_LABEL_BYTES + 15), "KEPT")
    try:
        sound = all(0 <= percent <= 100 and not label_fault(label) for label, percent in read_kept(table).values())
    except ValueError:
        sound = False
    require(sound, "KEPT")
