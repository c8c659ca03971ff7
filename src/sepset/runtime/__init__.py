"""What every layer needs: errors, progress, the executor and the compiler."""
