<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-residua-workspace">
    <comment>Residua workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="residua"/>
    <glob pattern="*.residua"/>
  </mime-type>
  <mime-type type="application/x-residua-study">
    <comment>Residua study</comment>
    <icon name="residua"/>
    <glob pattern="*.study"/>
  </mime-type>
  <mime-type type="application/x-residua-packet">
    <comment>Residua rating packet</comment>
    <icon name="residua"/>
    <glob pattern="*.packet"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>Model weights</comment>
    <glob pattern="*.safetensors"/>
  </mime-type>
</mime-info>
