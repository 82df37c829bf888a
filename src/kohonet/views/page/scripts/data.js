/** What Python worked out, as it lies in the page. */

const ARRAY_TYPES = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };

export const report = JSON.parse(document.getElementById("report-data").textContent);

/** Open a packed array. The result gives the value at an index, and decodes nothing until it is first asked. */
export function unpack({ low, step, width, codes }) {
  let array;
  return (index) => {
    array ??= new ARRAY_TYPES[width](toBytes(codes).buffer);
    return low + step * array[index];
  };
}

function toBytes(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

export const units = Array.from({ length: report.nUnits }, (_, unit) => unit);
export const hits = Float64Array.from(units, unpack(report.hits));
export const distanceOf = unpack(report.distances);
export const poolOf = unpack(report.pools);

export const partitions = report.partitions.map((partition) => ({
  ...partition,
  clusterOf: unpack(partition.unitClusters),
}));

/** A column of numbers has one layer. A column of categories has one for each category, of its share. */
export const columns = report.columns.map((packed) => {
  const column = { ...packed, filledAt: packed.filled ? unpack(packed.filled) : () => 1 };
  column.layers = packed.layers.map((layer) => ({ ...layer, column, valueAt: unpack(layer.values) }));
  return column;
});
