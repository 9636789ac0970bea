const ICON_PATHS = {
  logo: 'M6 7.5h12M6 12h6M6 16.5h3m4-.5 2 2 4-5',
  back: 'M19 12H5m6-6-6 6 6 6',
  close: 'm6 6 12 12M18 6 6 18',
  search: 'M17 11a6 6 0 1 1-12 0 6 6 0 0 1 12 0m-1.5 4.5L20 20',
  download: 'M12 4v11m-5-5 5 5 5-5M5 20h14',
  upload: 'M12 16V5m-5 5 5-5 5 5M5 20h14',
  open: 'M14 5h5v5m0-5-8 8m7 2v4H5V6h4',
  pause: 'M9 6v12m6-12v12',
  play: 'M8 5v14l11-7z',
  repeat: 'M19 12a7 7 0 1 1-2.3-5.2L19 9m0-5v5h-5',
  more: 'M5 12h.01M12 12h.01M19 12h.01',
  trash: 'M5 7h14M10 4h4M7 7l1 13h8l1-13',
  plus: 'M12 6v12M6 12h12',
  minus: 'M6 12h12',
  fit: 'M5 9V5h4m6 0h4v4m0 6v4h-4m-6 0H5v-4',
  check: 'm5 12 5 5 9-10',
  warning: 'M12 4 3 20h18zm0 6v4m0 3v.1',
  columns: 'M4 5h16v14H4zm5.3 0v14m5.4-14v14',
  asc: 'm7 14 5-5 5 5',
  desc: 'm7 10 5 5 5-5',
};

export type IconName = keyof typeof ICON_PATHS;

/** A decorative icon, hidden from screen readers. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICON_PATHS[name]} />
    </svg>
  );
}
