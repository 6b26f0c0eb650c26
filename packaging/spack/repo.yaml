repo:
  namespace: kryloom
