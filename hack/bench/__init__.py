"""`make bench`: what Gangway costs and what its users gain, as ratios within one run. See docs/performance.md."""
