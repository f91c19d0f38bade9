import math
import os
import sys

from benchdrive import Kernel

ALONE = 'test -z "$BENCHDRIVE_FD$BENCHDRIVE_ORDERS_FD" -a ! -e /dev/fd/8 -a ! -e /dev/fd/9'


def close(value, wanted):
    def build(case):
        case.verify_close([value], [wanted], 1e-3, 1e-3)
        case.measure(int)

    return build


def late(case):
    case.measure(int)
    case.check(False, "too late")


def parent(case):
    case.check(os.system(ALONE) == 0, "a child sees the pipe")
    case.measure(lambda: os.wait() if os.fork() else sys.exit())


def total(case):
    case.digest([sum(case.random() % 1000 for _ in range(100))])
    case.measure(int)


kernel = Kernel()
kernel.case("far")(close(1.003, 1))
kernel.case("nan")(close(math.nan, math.nan))
kernel.case("infinite")(close(1, math.inf))
kernel.case("unchosen")(lambda case: sys.exit("only the chosen case is built"))
kernel.case("idle")(lambda case: None)
kernel.case("late")(late)
kernel.case("parent")(parent)
kernel.case("sum")(total)
kernel.run()
