def get_vm_file(env, config):
    return env.saved


def get_rule(env, config):
    return config["rules"]
