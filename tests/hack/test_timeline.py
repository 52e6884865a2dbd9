from lab.timeline import Sample, Timeline

WAITING, HALF, FULL, DONE = Sample(5, 0), Sample(3, 2), Sample(0, 5), Sample(finished=True)


def test_it_shows_waiting_half_started_and_whole_gangs():
    runs = {"a": [Sample(), WAITING, FULL, FULL, DONE], "b": [Sample(), WAITING, HALF, HALF, HALF]}
    assert Timeline(1, width=12, colour=False).draw(runs) == [
        "  a         ·██         finished at 4 s",
        "  b         ·222        2 running, 3 waiting",
        "           0s        10s",
    ]


def test_a_long_run_is_squeezed_to_the_width():
    assert Timeline(1, width=12, colour=False).draw({"a": [WAITING] * 12 + [FULL] * 12}) == [
        "  a        ······██████ 5 running, 0 waiting",
        "           0s        20s",
    ]
