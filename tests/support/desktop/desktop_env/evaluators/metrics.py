def exact_match(result, rules):
    return float(result == rules["expected"])


def fuzzy_match(result, rules):
    return rules["score"]


def infeasible():
    pass
