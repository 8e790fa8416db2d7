def test_an_overlay_gives_its_heap_back_and_can_be_loaded_again(run_micropython):
    script = """
import gc, sys
from meter.heap import drop_overlays
def use():
    from meter.console.commands import answer
    gc.collect()
    return gc.mem_alloc()
for _ in range(2):
    loaded = use()
    drop_overlays()
    gc.collect()
    print(loaded - gc.mem_alloc() > 1000, [name for name in sys.modules if "console" in name])
"""
    assert run_micropython(script).splitlines() == ["True []"] * 2
