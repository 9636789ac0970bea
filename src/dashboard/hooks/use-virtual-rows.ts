import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Browsers cap the height of an element slightly above this. A taller table scrolls by more than 1 px per pixel. */
const MAX_HEIGHT_PX = 8_000_000;
const OVERSCAN_ROWS = 6;

/**
 * Computes which of `rowCount` rows are visible in a scroll container. All have one height: `--row-height` in CSS, or
 * that of the tallest row rendered since `contentKey` or the container's width changed.
 */
export function useVirtualRows(rowCount: number, contentKey: string) {
  const containerRef = useRef<HTMLTableSectionElement>(null);
  const [metrics, setMetrics] = useState({ scrollTop: 0, viewportHeight: 800, width: 0, minRowHeight: 40 });
  const [tallestRow, setTallestRow] = useState({ layoutKey: '', height: 0 });
  const { scrollTop, viewportHeight, width, minRowHeight } = metrics;
  const layoutKey = `${width} ${contentKey}`;
  const rowHeight = Math.max(minRowHeight, tallestRow.layoutKey === layoutKey ? tallestRow.height : 0);

  function measureContainer(): void {
    const container = containerRef.current;
    if (!container) return;
    setMetrics({
      scrollTop: container.scrollTop,
      viewportHeight: container.clientHeight,
      width: container.offsetWidth,
      minRowHeight: Number.parseFloat(getComputedStyle(container).getPropertyValue('--row-height')),
    });
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measureContainer);
    if (containerRef.current) observer.observe(containerRef.current);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(measureContainer, [contentKey]);

  useLayoutEffect(() => {
    const rows = containerRef.current?.querySelectorAll<HTMLElement>('.row') ?? [];
    const height = Math.max(...[...rows].map((row) => row.offsetHeight));
    if (height > rowHeight) setTallestRow({ layoutKey, height });
  });

  // Keeps the same row at the top when the rows grow.
  const previousRowHeight = useRef(rowHeight);
  useLayoutEffect(() => {
    if (containerRef.current && scrollRatio === 1)
      containerRef.current.scrollTop = (scrollTop * rowHeight) / previousRowHeight.current;
    previousRowHeight.current = rowHeight;
  }, [rowHeight]);

  const virtualHeight = rowCount * rowHeight;
  const scrollHeight = Math.min(virtualHeight, MAX_HEIGHT_PX);
  const scrollRatio =
    virtualHeight > scrollHeight ? (virtualHeight - viewportHeight) / (scrollHeight - viewportHeight) : 1;
  const virtualTop = scrollTop * scrollRatio;
  return {
    containerRef,
    measureContainer,
    scrollHeight,
    rowHeight,
    visibleRowCount: Math.floor(viewportHeight / rowHeight),
    startIndex: Math.max(0, Math.floor(virtualTop / rowHeight) - OVERSCAN_ROWS),
    endIndex: Math.ceil((virtualTop + viewportHeight) / rowHeight) + OVERSCAN_ROWS,
    getRowTop: (index: number) => index * rowHeight - virtualTop + scrollTop,
    scrollToRow(index: number): void {
      const targetTop = Math.min(index * rowHeight, Math.max(virtualTop, (index + 1) * rowHeight - viewportHeight));
      containerRef.current?.scrollTo({ top: targetTop / scrollRatio });
    },
  };
}
