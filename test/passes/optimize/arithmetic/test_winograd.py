from functools import partial

from p2o.passes.optimize.arithmetic import trades, winograd
from support.layers import conv
from support.rules import Match, Miss, rule_tests

Faster, Direct = partial(Match, level=2, tolerance=1e-4), partial(Miss, level=2)
HEIGHTS = [{"h": height} for height in (5, 1, 6, 7, 13)]

CASES = {
    winograd.winograd: [
        Faster(lambda x: conv(x, 48, 32, 5), x="n,48,h,w", sizes=[*HEIGHTS, {"n": 0}, {"w": 1}]),
        Faster(lambda x: conv(x, 128, 96, 3, bias=False), x="n,128,30,w"),
        Faster(lambda x: conv(x, 64, 64, 5, dilations=[3, 2]), x="n,64,17,w"),
        Faster(lambda x: conv(x, 64, 64, 5, dilations=[2, 1], pads=[2, 0, 1, 3]), x="2,64,25,15"),
        Faster(lambda x: conv(x, 64, 64, (4, 3), pads=[0, 2, 1, 0]), x="2,64,20,25"),
        Faster(lambda x: conv(x, 48, 48, 7), x="1,48,h,w", sizes=HEIGHTS),
        Faster(lambda x: conv(x, 64, 64, 9), x="1,64,h,w", sizes=HEIGHTS),
        Faster(lambda x: conv(x, 128, 128, (9, 5), pads=[4, 2, 4, 2]), x="1,128,h,w", sizes=HEIGHTS),
        Direct(lambda x: conv(x, 64, 64, 5, strides=[2, 1]), x="1,64,12,20"),
        Direct(lambda x: conv(x, 64, 64, 5, group=2), x="1,64,12,20"),
        Direct(lambda x: conv(x, 64, 64, 5, dilations=[2, 2], pads=[3] * 4), x="1,64,26,20"),
        Direct(lambda x: conv(x, 64, 64, 5, dilations=[2, 2]), x="1,64,h,20"),
        Direct(lambda x: conv(x, 32, 32, 3), x="1,32,12,20"),
        Direct(lambda x: conv(x, 64, 64, 5), x="1,64,6,4"),
    ],
}
test_rule = rule_tests(CASES)


def test_says_what_it_traded(tmp_path):
    def two_layers(x):
        return conv(conv(x, 64, 64, 5), 64, 64, 5)

    [line] = trades.describe(Faster(two_layers, x="1,64,12,20").check(tmp_path))
    # Each layer has 10 rows of weights in place of 5.
    assert line.startswith(
        f"Winograd's method in 2 of the convolutions: {2 * 5 * 5 * 64 * 64 * 4 / 2**20:.1f} MiB more"
    )
    assert trades.describe(Match(two_layers, x="1,64,12,20").check(tmp_path)) == []
