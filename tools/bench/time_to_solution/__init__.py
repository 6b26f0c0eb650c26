"""Times Kryloom and its peers from CSR arrays in memory to a solution whose residual is recomputed independently."""
