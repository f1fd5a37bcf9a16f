import pytest

from seqstudy.models.placement import Placement


@pytest.mark.parametrize(
    ("devices", "layer_count", "expected"),
    [
        ("a", 3, "aaa a"),
        ("ab", 4, "aaaa b"),
        ("abcd", 4, "aabb cd"),
        ("abcdefgh", 6, "aabccd efgh"),
    ],
)
def test_placement_divides_devices_between_layers_and_softmax(devices, layer_count, expected):
    placement = Placement.from_devices(devices, layer_count)
    layer_devices = [placement.get_layer_device(index, layer_count) for index in range(layer_count)]
    assert f"{''.join(layer_devices)} {''.join(placement.softmax_devices)}" == expected
