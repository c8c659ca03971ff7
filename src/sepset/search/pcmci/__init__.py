"""PCMCI+ (Runge, 2020): PC for autocorrelated series, with momentary conditional independence."""
