import { useEffect, useState } from 'preact/hooks';

/** Calls `onDrop` with a file that is dropped anywhere on the page. Returns whether a file is being dragged over it. */
export function useFileDrop(onDrop: (file: File | undefined) => void): boolean {
  const [isDragging, setIsDragging] = useState(false);
  useEffect(() => {
    const abortController = new AbortController();
    function onDragEvent(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setIsDragging(event.type === 'dragover');
      if (event.type === 'drop') onDrop(event.dataTransfer.files[0]);
    }
    for (const eventName of ['dragover', 'dragleave', 'drop'] as const) {
      addEventListener(eventName, onDragEvent, { signal: abortController.signal });
    }
    return () => abortController.abort();
  }, [onDrop]);
  return isDragging;
}
