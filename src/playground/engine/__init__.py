"""What the playground decides: the turn loop, calls, approval and reloading. It draws and prints nothing."""
