// Writes figures for people. null, which is not measured, is a dash and never a zero.

export const dash = '–';

const measured = (write) => (value) => (value == null || !Number.isFinite(value) ? dash : write(value));
const threeDigits = (value) => String(Number(value.toPrecision(3)));

// A unit is its size, its name and, if that is not its size, the value from which it is used.
function scaled(units) {
  return measured((value) => {
    const rounded = Number(value.toPrecision(3));
    const [size, unit] = units.findLast(([size, , from = size]) => Math.max(Math.abs(rounded), Math.abs(value)) >= from) ?? units[0];
    return threeDigits(value / size) + unit;
  });
}

export const count = scaled([[1, ''], [1e3, 'k'], [1e6, 'M'], [1e9, 'G']]);
export const nanoseconds = scaled([[1, ' ns'], [1e3, ' µs'], [1e6, ' ms'], [1e9, ' s'], [60e9, ' min', 120e9], [3600e9, ' h', 7200e9]]);
export const seconds = measured((value) => (value === 0 ? '0 s' : nanoseconds(value * 1e9)));
export const byteRate = scaled([[1, ' B/s'], [1e3, ' kB/s'], [1e6, ' MB/s'], [1e9, ' GB/s'], [1e12, ' TB/s']]);
export const bytes = scaled([[1, ' B'], [2 ** 10, ' KiB'], [2 ** 20, ' MiB'], [2 ** 30, ' GiB'], [2 ** 40, ' TiB']]);
export const joules = scaled([[1e-3, ' mJ'], [1, ' J'], [1e3, ' kJ']]);
export const flops = scaled([[1e9, ' GFLOP/s'], [1e12, ' TFLOP/s'], [1e15, ' PFLOP/s']]);
export const celsius = measured((value) => `${Math.round(value)} °C`);
export const watts = measured((value) => `${Math.round(value)} W`);
export const megahertz = measured((value) => `${Math.round(value)} MHz`);
export const whole = measured((value) => value.toLocaleString('en-US'));
export const percent = measured((value) => (value > 0 && value < 0.0005 ? '<0.1%' : `${(value * 100).toFixed(1)}%`));

// about marks an estimate. A small tilde would pass for a minus.
export const about = (text, estimated) => (estimated && text !== dash && !text.startsWith('<') ? `≈${/^[+−×]/.test(text) ? '\u2009' : ''}${text}` : text);

// A margin is shown from half a point, or from a tenth of a share. internal/model/margin has the same rules.
const plusOrMinus = (figure) => (Math.round(figure) > 999 ? ' ±>999' : ` ±${figure.toFixed(figure < 0.95 ? 1 : 0)}`);
export const pointsMargin = (share, margin) => (share != null && (margin >= 0.005 || (margin >= 0.0005 && margin >= share / 10)) ? plusOrMinus(margin * 100) : '');
export const percentMargin = (time, margin) => (time > 0 && margin >= time * 0.005 ? `${plusOrMinus((margin / time) * 100)}%` : '');

// shareSuffix follows the share of a kernel or a category. The star marks one that is extrapolated.
export const shareSuffix = (entry) => pointsMargin(entry?.share, entry?.share_margin) + (entry?.extrapolated ? '*' : '');

// A difference that the two margins could explain is no change that can be detected.
export const isWithin = (difference, ...margins) => {
  const both = margins.reduce((sum, margin) => sum + (margin ?? 0), 0);
  return both > 0 && difference != null && Math.abs(difference) <= both;
};
export const undetectable = { text: 'within ±', title: 'No detectable change: the difference lies within the margins' };

// spread writes the least and the most of several GPUs' or processes' figures.
export function spread(values, write) {
  const known = values.filter((value) => value != null);
  const [least, most] = [write(Math.min(...known)), write(Math.max(...known))];
  const unit = /\D*$/.exec(most)[0];
  return least === most ? least : `${/\D*$/.exec(least)[0] === unit ? least.slice(0, least.length - unit.length) : least}–${most}`;
}

// quantile writes p50, p95 or p99 of a latency, or else the bounds of its bucket.
export function quantile(latency, name) {
  const bounds = latency?.[`${name}_bounds_seconds`];
  if (bounds) return bounds.lower > 0 ? spread([bounds.lower, bounds.upper], seconds) : `≤${seconds(bounds.upper)}`;
  const value = latency?.[`${name}_seconds`];
  return value == null && latency?.beyond_seconds != null ? `>${seconds(latency.beyond_seconds)}` : about(seconds(value), true);
}

function signed(value, digits, unit) {
  const size = Math.abs(value).toFixed(digits);
  return (Number(size) === 0 ? '' : value < 0 ? '−' : '+') + size + unit;
}

export const points = measured((difference) => signed(difference * 100, 1, ' pt'));
export const growth = measured((ratio) => (ratio >= 3 ? `×${threeDigits(ratio)}` : signed((ratio - 1) * 100, 0, '%')));

// Times on the page are milliseconds since the epoch, and are shown in the browser's zone.
export const toMs = (ns) => ns / 1e6;

export function clock(ms, fractionalSecondDigits) {
  return new Date(ms).toLocaleTimeString('en-GB', { hour: '2-digit', minute: '2-digit', second: '2-digit', fractionalSecondDigits });
}

// moment has the date too, unless it is today.
export function moment(ms) {
  const day = (at) => new Date(at).toLocaleDateString('en-GB', { day: 'numeric', month: 'short', year: 'numeric' });
  return day(ms) === day(Date.now()) ? clock(ms) : `${clock(ms)} on ${day(ms)}`;
}

export const length = (ms) => seconds(ms / 1e3);

export const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? '' : 's'}`;
