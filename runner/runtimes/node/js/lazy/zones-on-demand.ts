// Has FormatJS unpack a time zone when it is first used. Unpacking them all takes over a second.

interface Packed {
  /** Each is its name, then `|`, then its rules. */
  zones: string[];
}

const format = Intl.DateTimeFormat as unknown as { tzData: Record<string, unknown>; __addTZData(data: Packed): void };
const unpack = format.__addTZData;

format.__addTZData = (data: Packed): void => {
  const all = format.tzData;
  for (const zone of data.zones) {
    const name = zone.slice(0, zone.indexOf("|"));
    const get = (): unknown => {
      unpack({ ...data, zones: [zone] });
      const value = format.tzData[name];
      format.tzData = all;
      Object.defineProperty(all, name, { value });
      return value;
    };
    Object.defineProperty(all, name, { get, enumerable: true, configurable: true });
  }
};

export {};
