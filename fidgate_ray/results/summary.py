def summary(r):
    return str(r.to_dict())
