"""What MXNet needs on current Python and NumPy. The feedstock's patches call into here."""
