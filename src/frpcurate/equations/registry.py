"""The built-in design equations by name, and the units of their arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from frpcurate.equations.bond import chen_teng_bond, moghaddas
from frpcurate.equations.capacity import Capacity
from frpcurate.equations.flexure import aci_440_flexure
from frpcurate.equations.punching import aci_318, en_1992, en_1992_2023, mc_2010
from frpcurate.equations.shear import aci_440, chen_teng, fib_14
from frpcurate.equations.tubes import aisc_360, en_1994

LENGTH_ARGUMENTS = "b bc bf bg bottom_gap bw c1 c2 D d dfv dg e h L rs sf t tf top".split()  # noqa: SIM905
# An argument has the same meaning and unit in every equation. A categorical argument has the unit None.
ARGUMENT_UNITS: Mapping[str, str | None] = frozendict(
    dict.fromkeys(LENGTH_ARGUMENTS, "mm")
    | dict.fromkeys(["Ef", "fc", "ffu", "fy"], "MPa")
    | dict.fromkeys(["Eftf", "Gf_on", "Gf_out"], "N/mm")
    | dict.fromkeys(["aramid", "CE", "circular", "ebi", "efu", "level", "rho", "wf_sf"], "ratio")
    | {"alpha": "deg", "Ast": "mm^2", "config": None}
)


@dataclass(frozen=True)
class Equation:
    """A design equation and the citation of its source."""

    title: str
    source: str
    function: Callable[..., Capacity]
    result_unit: str = "N"

    @property
    def arguments(self) -> dict[str, str | None]:
        """Map each argument of `function` to its unit."""
        return {name: ARGUMENT_UNITS[name] for name in inspect.signature(self.function).parameters}

    @property
    def required_arguments(self) -> list[str]:
        """List the arguments of `function` that have no default."""
        parameters = inspect.signature(self.function).parameters
        return [name for name, parameter in parameters.items() if parameter.default is parameter.empty]


EQUATIONS: Mapping[str, Equation] = frozendict(
    {
        "aci-440": Equation("ACI 440.2R-17", "ACI 440.2R-17, 11.4", aci_440),
        "fib-14": Equation("fib Bulletin 14", "fib Bulletin 14 (2001), 5.1.2", fib_14),
        "chen-teng": Equation(
            "Chen and Teng 2003", "J. Struct. Eng. 129(5) and Constr. Build. Mater. 17", chen_teng
        ),
        "chen-teng-bond": Equation("Chen and Teng 2001", "J. Struct. Eng. 127(7)", chen_teng_bond),
        "moghaddas": Equation("Moghaddas et al.", "their bond-slip model of EBROG joints", moghaddas),
        "aci-318": Equation("ACI 318-19", "ACI 318-19, 22.6.4, 22.6.5.2 and 22.5.5.1.3", aci_318),
        "en-1992": Equation("EN 1992-1-1", "EN 1992-1-1:2004, 6.4.2 and 6.4.4", en_1992),
        "en-1992-2023": Equation("EN 1992-1-1:2023", "EN 1992-1-1:2023, 8.4.3", en_1992_2023),
        "mc-2010": Equation("fib Model Code 2010", "fib Model Code 2010, 7.3.5", mc_2010),
        "aisc-360": Equation("AISC 360-16", "AISC 360-16, I2.2", aisc_360),
        "en-1994": Equation("EN 1994-1-1", "EN 1994-1-1:2004, 6.7.3", en_1994),
        "aci-440-flexure": Equation("ACI 440.2R-17", "ACI 440.2R-17, chapter 10", aci_440_flexure, "N*mm"),
    }
)
