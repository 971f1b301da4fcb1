// Medians and their spread.
'use strict';

/** Between two values it takes the point in proportion. */
function quantile(values, fraction) {
  const sorted = [...values].sort((a, b) => a - b);
  const at = fraction * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(at)], sorted[Math.ceil(at)]];
  return below === above ? below : below + (above - below) * (at % 1);
}

const spread = (samples) => ({
  median: quantile(samples, 0.5),
  least: Math.min(...samples),
  most: Math.max(...samples),
  samples,
});

module.exports = { quantile, spread };
