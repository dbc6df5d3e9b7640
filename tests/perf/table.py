"""The table that the benchmarks print."""


def row(what, judder, peer, result, target="", holds=None):
    verdict = {True: "holds", False: "MISSED", None: "", "unsure": "unsure"}[holds]
    print(f"{what:<33}{judder:>11}{peer:>11}   {result:<27}{target:<12}{verdict}".rstrip(),
          flush=True)
