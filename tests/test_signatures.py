import importlib
import inspect
import pkgutil

import fldp_lib


def test_every_signature_can_be_inspected():
    """A name that is imported only for the type checker must not be evaluated."""
    names = [found.name for found in pkgutil.walk_packages(fldp_lib.__path__, "fldp_lib.")]
    owners = [importlib.import_module(name) for name in names]
    owners += [
        member
        for module in owners
        for member in vars(module).values()
        if inspect.isclass(member) and member.__module__ == module.__name__
    ]
    functions = [f for owner in owners for f in vars(owner).values() if inspect.isfunction(f)]
    signatures = {function.__name__: inspect.signature(function) for function in functions}
    assert "auc_interval" in signatures
