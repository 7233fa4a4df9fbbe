// The style sheet's colours and sizes, for what is drawn on a canvas.

const root = getComputedStyle(document.documentElement);

export const colour = (name) => root.getPropertyValue(`--${name}`);

export const rem = (count) => Math.round(count * Number.parseFloat(root.fontSize));

export const font = (scale = 1) => `${rem(0.85 * scale)}px ${root.fontFamily}`;
