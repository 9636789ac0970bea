import { getBasename, getDirname, normalizeForComparison } from '../file-sources/file-path.js';
import { getExtension } from '../util/url.js';
import type { FileIndex } from './file-index.js';
import { stripExtension } from './path-segments.js';

/** Suffixes that a loader appends to the stem of a file, by that file's extension. */
const SIDECAR_RULES: [extensions: string, suffixes: string][] = [
  ['shp', '.shx .dbf .prj .cpg .sbn .sbx .qix .qpj .fix .shp.xml'],
  ['tab', '.dat .map .id .ind'],
  ['mif', '.mid'],
  ['tif tiff', '.tfw .tifw .wld .prj .aux .tif.ovr .tif.msk .tif.aux.xml .tiff.ovr .tiff.aux.xml'],
  ['png', '.pgw .pngw .wld .png.aux.xml'],
  ['jpg jpeg', '.jgw .jpgw .wld .jpg.aux.xml'],
  [
    'js mjs wasm',
    '.wasm _bg.wasm .side.wasm .wasm.js .asm.js .data .mem .js.mem .html.mem .js.metadata .symbols .pck .worker.js ' +
      '.worker.mjs .ww.js .aw.js .audio.worklet.js .audio.position.worklet.js',
  ],
  ['gltf glb', '.bin'],
  ['obj', '.mtl'],
  ['babylon', '.babylon.manifest'],
  ['skel', '.atlas'],
  ['json', '.atlas @2x.json'],
  ['idx', '.sub'],
  ['bam', '.bai .bam.bai .bam.csi'],
  ['cram', '.crai .cram.crai'],
  ['fa fasta', '.fa.fai .fasta.fai'],
  ['gz', '.gz.tbi .gz.csi .gz.fai .gz.gzi'],
];
const SIDECAR_SUFFIXES = new Map(
  SIDECAR_RULES.flatMap(([extensions, suffixes]) => extensions.split(' ').map((key) => [key, suffixes.split(' ')])),
);

/** Deep Zoom keeps the tiles of `NAME.dzi` in `NAME_files/`. */
const DEEP_ZOOM_EXTENSION = /^(?:dz[ic]|xml|json|js)$/;
const ZOOM_LEVEL_PATH = /^\d+\//;
const ANY_PATH = /^/;

/** A descriptor's basename, and the paths relative to its directory that a client computes from its content. */
const DIRECTORY_RULES: [basename: RegExp, impliedPath: RegExp][] = [
  // IIIF Image API: {region}/{size}/{rotation}/{quality}.{format}
  [/^info\.json$/, /^(?:full|square|(?:pct:)?[\d.]+(?:,[\d.]+){3})\//],
  // Zoomify
  [/^imageproperties\.xml$/, /^tilegroup\d+\//],
  // TMS, TileJSON, WMTS, Cesium terrain and KML super-overlays
  [/^(?:tilemapresource\.xml|(?:tiles?|tilejson|metadata|layer)\.json|.*\.tilejson|doc\.kml)$/, ZOOM_LEVEL_PATH],
  [/^wmtscapabilities\.xml$/, /(?:^|\/)\d+\/\d+\.\w+$/],
  // 3D Tiles
  [/^tileset.*\.json$/, /\.(?:b3dm|i3dm|pnts|cmpt|glb|subtree)$/],
  // Potree and Entwine point clouds
  [/^(?:cloud\.js|metadata\.json|ept\.json)$/, /^(?:data\/r|ept-\w+\/|(?:hierarchy|octree)\.bin$)/],
  // krpano, Pannellum and Marzipano: multiresolution cube faces
  [/^(?:tour|pano|krpano)\.xml$/, /\.tiles\//],
  [/^config\.json$/, /^(?:\d+\/[fblrud]\d+_\d+|fallback\/[fblrud])\.\w+$/],
  // Zarr and N5 chunks
  [/^(?:\.z(?:array|attrs|group|metadata)|zarr\.json)$/, ANY_PATH],
  [/^attributes\.json$/, /^(?:s\d+\/)?\d+(?:\/\d+)*$/],
  // Pagefind's search index
  [/^pagefind(?:-[\w-]+)?\.js(?:on)?$/, /^(?:(?:fragment|index|filter)\/.*\.pf_\w+|[^/]*pagefind[^/]*)$/],
  // DASH segment templates
  [/\.mpd$/, /\.(?:m4[sfav]|cmf[vatm]|dash|ts)$|(?:init|seg|chunk|frag|(?:^|\/)\d+\.)[^/]*(?:mp4|webm|vtt|jpg)$/],
  // Smooth Streaming and HDS fragments
  [/^manifest$|\.ismc?$/, /\.ism[vatc]$|^qualitylevels\(/],
  [/\.f4m$/, /seg\d+-frag\d+$|\.(?:f4[fx]|bootstrap)$/],
];

/** Finds the files that a client loads because of a descriptor, although the descriptor does not contain their names. */
export class ImpliedFiles {
  readonly #index: FileIndex;
  /** `ruleIndex/directory` for each directory rule that has been applied. */
  readonly #appliedRules = new Set<string>();

  constructor(index: FileIndex) {
    this.#index = index;
  }

  /** Returns the files that the file at `path` implies. Each directory is reported once for each rule. */
  findImpliedFiles(path: string): string[] {
    const normalizedPath = normalizeForComparison(path);
    const stem = stripExtension(normalizedPath);
    const extension = getExtension(normalizedPath);
    const suffixes = SIDECAR_SUFFIXES.get(extension) ?? [];
    const groups = suffixes.map((suffix) => this.#index.byPath.get(stem + suffix));
    if (DEEP_ZOOM_EXTENSION.test(extension)) groups.push(this.#findFilesBelow(`${stem}_files`, ZOOM_LEVEL_PATH));
    const [directory, basename] = [getDirname(normalizedPath), getBasename(normalizedPath)];
    for (const [ruleIndex, [descriptorName, impliedPath]] of DIRECTORY_RULES.entries()) {
      const key = `${ruleIndex}/${directory}`;
      if (!descriptorName.test(basename) || this.#appliedRules.has(key)) continue;
      this.#appliedRules.add(key);
      groups.push(this.#findFilesBelow(directory, impliedPath));
    }
    return groups.flat();
  }

  #findFilesBelow(directory: string, relativePath: RegExp): string[] {
    const prefixLength = directory === '' ? 0 : directory.length + 1;
    return [...this.#index.listFilesBelow(directory)].filter((path) =>
      relativePath.test(normalizeForComparison(path).slice(prefixLength)),
    );
  }
}
