"""Write the committed asv files again from the reference traces, as after a change of the rule."""

from leakbench.catalog import Catalog
from leakbench.locations import REFERENCE, bundled_root
from leakbench.results.account import account_of
from leakbench.results.asv_export import export_accounts
from leakbench.results.store import Store


def main() -> None:
    results = bundled_root() / "results"
    cases = Catalog([bundled_root() / "cases"]).cases()
    accounts = [account_of(case, Store([results]), REFERENCE) for case in cases]
    for path in (results / "benchmarks.json", *results.glob(f"{REFERENCE}/*.json")):
        path.unlink(missing_ok=True)
    export_accounts(accounts, results)


if __name__ == "__main__":
    main()
